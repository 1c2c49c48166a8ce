"""Choosing transmitters and receivers together.

A pair is written as one subarray over both sides: the receivers are 0 to M − 1, and transmitter t
is M + t. So the searches and the check serve pairs as they serve a receive array.
"""
