---
Parameters:
  Greeting: {Type: String}
Resources:
  Service:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: service.yml
      Parameters:
        Greeting: {Ref: Greeting}
Outputs:
  FunctionName:
    Value: {Fn::GetAtt: [Service, Outputs.FunctionName]}
