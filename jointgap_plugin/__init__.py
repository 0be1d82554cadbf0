"""The QGIS shell. It imports only PyQGIS and the standard library, and knows the engine as a command."""
