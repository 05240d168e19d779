"""What several features use. It stays when any of them is taken out."""
