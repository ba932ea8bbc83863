#!/usr/bin/env python3
"""The same as `nea-disco recalibrate`."""

from _launch import launch

if __name__ == "__main__":
    launch("recalibrate")
