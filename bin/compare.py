#!/usr/bin/env python3
"""The same as `nea-disco compare`."""

from _launch import launch

if __name__ == "__main__":
    launch("compare")
