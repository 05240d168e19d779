"""Tables: the typed rows of CSV files and workbooks, and questions over them."""
