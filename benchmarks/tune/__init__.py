"""The one tuner: it fits the weights and the thresholds in memflow/recall/weights.py."""
