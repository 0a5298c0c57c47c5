"""The networks that `train` fits. A bundle's config names them."""
