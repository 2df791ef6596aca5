apiVersion: example.com/v1
kind: Shop
metadata:
  name: books
spec:
  image: shop:1
  workers: 1
  greeting: Welcome
