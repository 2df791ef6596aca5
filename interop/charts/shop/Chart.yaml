apiVersion: v2
name: shop
description: One of each thing that an uninstall takes or leaves behind
version: 1.0.0
