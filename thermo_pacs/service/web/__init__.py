"""The HTTP side: health, metrics and STOW-RS."""
