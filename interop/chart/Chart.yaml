apiVersion: v2
name: mistakes
description: A sound chart, with a value for each mistake that Coracle is to find
version: 0.1.0
