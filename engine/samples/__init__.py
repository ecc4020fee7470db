"""Generated scenes with known features, for trying the plugin and for the tests. No real ground is in them."""
