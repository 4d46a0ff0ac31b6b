---
Parameters:
  Timeout:
    Type: Number
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: {Ref: Timeout}
Outputs:
  QueueUrl:
    Value: {Ref: Queue}
