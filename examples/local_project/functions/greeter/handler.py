import os


def greet(event, context):
    return f"{os.environ['GREETING']}, {event.get('name', 'world')}!"
