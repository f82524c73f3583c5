"""Prints who has the floor, with nothing but pyzmq.

usage: python plain.py [ENDPOINT]
"""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.subscribe(b"speaker.change/")
socket.subscribe(b"status/")  # one comes at once, so that a late start knows the speaker
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5556")
shown = None
while True:
    event = json.loads(socket.recv_multipart()[1])
    if event["speaker"] and (event["meeting"], event["speaker"]) != shown:
        shown = event["meeting"], event["speaker"]
        print(event["time"], event["speaker"], flush=True)
