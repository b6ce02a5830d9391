"""Carry what is known about one data set over to another."""
