"""The frozen values that every other layer passes around."""
