"""The window, the renderers and the command line."""
