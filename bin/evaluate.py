#!/usr/bin/env python3
"""The same as `nea-disco evaluate`."""

from _launch import launch

if __name__ == "__main__":
    launch("evaluate")
