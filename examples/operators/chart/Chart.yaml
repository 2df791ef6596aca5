apiVersion: v2
name: site-operator
description: Deploys any of the example operators
version: 0.1.0
