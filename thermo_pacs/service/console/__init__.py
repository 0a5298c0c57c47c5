"""The web pages for clinicians and IT. Nothing here is loaded unless the config has a `[console]` section."""
