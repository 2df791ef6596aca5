apiVersion: example.com/v1
kind: Shop
metadata:
  name: books
spec:
  image: shop:2
  workers: 2
  greeting: Welcome
