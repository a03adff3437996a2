"""The papers' experiments: ablations, heat maps and the appearance network."""
