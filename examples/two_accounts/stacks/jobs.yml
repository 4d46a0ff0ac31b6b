---
Resources:
  Queue:
    Type: AWS::SQS::Queue
Outputs:
  QueueArn:
    Value:
      Fn::GetAtt: [Queue, Arn]
