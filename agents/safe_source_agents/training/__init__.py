"""Training. Only torch_tower.py imports torch."""
