import pytest
from typer.testing import CliRunner

from dashboard import audit
from dashboard.accounts.links import link_holder
from dashboard.commands.users import users
from dashboard.viewer import Viewer
from scoring.errors import InputError


def run(workspace, *arguments):
    result = CliRunner().invoke(users, [*arguments, "--workspace", str(workspace)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.splitlines()


def test_an_account_from_joining_to_leaving(tmp_path):
    (link,) = run(tmp_path, "add", "Ngata", "--role", "gp", "--practice", "P1", "--practice", "P2")
    assert link.startswith("http://localhost:8501/welcome?token=")
    run(tmp_path, "change", "ngata", "--name", "=Dr Ngata")
    assert run(tmp_path, "list")[1] == "ngata,'=Dr Ngata,gp,P1;P2,,False,,invited,"
    assert run(tmp_path, "reset", "ngata") != [link]
    run(tmp_path, "change", "ngata", "--role", "manager")
    run(tmp_path, "disable", "ngata")
    assert run(tmp_path, "list")[1] == "ngata,'=Dr Ngata,manager,,,False,,disabled,"


def test_the_command_line_tells_which_patients_an_account_saw(tmp_path):
    for username in ("curious", "other"):
        audit.record(Viewer(tmp_path, username, username, "gp"), "list view", "top-5", ["007", username])
    _, event = run(tmp_path, "audit", "--username", "Curious")
    assert event.endswith(",curious,gp,list view,top-5,007;curious")
    assert ",command line,admin,export," in run(tmp_path, "audit")[1]


def test_a_mistyped_workspace_or_username_is_refused(tmp_path):
    with pytest.raises(InputError, match="no workspace"):
        run(tmp_path / "typo", "disable", "ngata")
    with pytest.raises(InputError, match="no account"):
        run(tmp_path, "disable", "ngata")
    assert not (tmp_path / "typo").exists()


def test_a_folder_of_something_else_gets_no_accounts(tmp_path):
    (tmp_path / "encounters.csv").touch()
    with pytest.raises(InputError, match="no workspace"):
        run(tmp_path, "add", "sam", "--role", "admin")


def test_enabling_someone_who_has_no_password_gives_a_link_that_works(tmp_path):
    run(tmp_path, "add", "sam", "--role", "manager")
    run(tmp_path, "disable", "sam")
    (link,) = run(tmp_path, "enable", "sam")
    assert link_holder(tmp_path, link.split("token=")[1]) == "sam"
