"""The demo: small real models, fetched and converted on the spot."""
