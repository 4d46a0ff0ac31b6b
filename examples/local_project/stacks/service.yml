---
Parameters:
  Greeting: {Type: String}
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
  Function:
    Type: AWS::Lambda::Function
    Properties:
      Code: ../functions/greeter
      Handler: handler.greet
      Runtime: python3.13
      Role: {Fn::GetAtt: [Role, Arn]}
      Environment:
        Variables:
          GREETING: {Ref: Greeting}
Outputs:
  FunctionName:
    Value: {Ref: Function}
