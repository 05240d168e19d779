"""A small record of what matters now. It tilts recall, and never hides a convincing match from it.

It makes the recalled block a little shorter, and has not been found to improve what recall finds.
"""
