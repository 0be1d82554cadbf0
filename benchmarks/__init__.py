"""Whole-process timings: make bench"""
