apiVersion: example.com/v1
kind: Website
metadata:
  name: hello
spec:
  message: Hello, world
  replicas: 2
