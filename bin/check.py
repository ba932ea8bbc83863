#!/usr/bin/env python3
"""The same as `nea-disco check`."""

from _launch import launch

if __name__ == "__main__":
    launch("check")
