"""To and from PyVista. Importing any module here loads VTK."""
