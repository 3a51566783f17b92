"""Latency, throughput, memory and disk, beside the bare floors and Mnemosyne."""
