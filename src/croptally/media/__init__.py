"""Video, streams and photos, in and out."""
