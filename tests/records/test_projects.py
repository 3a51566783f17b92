"""A project is its repository, wherever that is and whatever it is called."""

import shutil
import subprocess

import pytest

from memflow.home.repositories import project_named, project_of
from memflow.records import projects


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def repository(folder):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop")


def test_it_follows_a_worktree_a_clone_a_new_remote_and_a_rename(shop, tmp_path):
    first = project_of(shop / "src")
    git(shop, "worktree", "add", "../branch")
    git(tmp_path, "clone", "shop", "copy")
    later = [project_of(tmp_path / "branch"), project_of(tmp_path / "copy")]
    git(shop, "remote", "add", "origin", "git@example.org:acme/shop.git")
    later.append(project_of(shop.rename(tmp_path / "store")))
    assert all(projects.same(first, label) for label in later)
    assert [projects.name(label) for label in (first, *later)] == ["shop", "shop", "copy", "store"]
    elsewhere = repository(tmp_path / "elsewhere")
    git(elsewhere, "remote", "add", "origin", "https://token@example.org/acme/shop")
    assert projects.same(later[-1], project_of(elsewhere)) and "token" not in project_of(elsewhere)


def test_a_new_repository_at_the_same_path_is_another(shop):
    first = project_of(shop)
    shutil.rmtree(shop)
    assert not projects.same(first, project_of(repository(shop)))


def test_a_caller_names_it_by_a_word_or_a_path(shop, tmp_path):
    assert project_named(str(shop)) == project_of(shop)
    assert all(projects.same(project_named(name), project_of(shop)) for name in ("Shop", r"C:\work\shop"))
    assert [project_named(name) for name in ("", None, str(tmp_path))] == [None] * 3
