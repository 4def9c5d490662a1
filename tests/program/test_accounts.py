import json

from tests.support.checks import resources
from tests.support.settings import sample


def test_the_role_to_assume_reaches_the_provider_under_the_name_in_its_schema(tmp_path):
    role = "arn:aws:iam::123456789012:role/deploy"
    created = resources(tmp_path, sample(aws={"accountId": "123456789012", "assumeRoleArn": role}))
    assert json.loads(created["backups.aws"]["inputs"]["assumeRoles"]) == [{"roleArn": role}]
