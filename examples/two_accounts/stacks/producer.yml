---
Parameters:
  Pipeline:
    Type: String
  Queues:
    Type: CommaDelimitedList
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: producer
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS: {Ref: Pipeline}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: send-jobs
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: {Ref: Queues}
