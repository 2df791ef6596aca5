apiVersion: example.com/v1
kind: Site
metadata:
  name: blog
spec:
  image: nginx:1.27
