"""CO-PMHT over one window: arrays in, arrays out, with no ids, records or life cycle.

Equation numbers are those of Zhang and Xu, ACM TOMM 10(4), 2014. In shapes, n counts stories,
M events, K candidate events of a story and T steps. Domain 0 is news and domain 1 is social.
"""
