"""The cases of even_speed.py."""
