---
Parameters:
  WorkloadAccount:
    Type: String
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: pipeline
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: codebuild.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: enter-workload
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sts:AssumeRole
                Resource:
                  Fn::Sub: arn:aws:iam::${WorkloadAccount}:role/producer
Outputs:
  RoleArn:
    Value:
      Fn::GetAtt: [Role, Arn]
