"""Django's admin over a table of notes: `python3 django_site.py DATABASE PORT`."""

import sys
import threading

import django
from django.conf import settings

CONTRIB = "django.contrib."

settings.configure(
    SECRET_KEY="for tests", ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__, USE_TZ=True,
    STATIC_URL="/static/", DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
    PASSWORD_HASHERS=[CONTRIB + "auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[CONTRIB + name for name in
                    ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")],
    MIDDLEWARE=[CONTRIB + "sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                CONTRIB + "auth.middleware.AuthenticationMiddleware",
                CONTRIB + "messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": [
                    "django.template.context_processors.request",
                    CONTRIB + "auth.context_processors.auth",
                    CONTRIB + "messages.context_processors.messages"]}}])
django.setup()

from django.contrib import admin  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.contrib.staticfiles.handlers import StaticFilesHandler  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.core.servers.basehttp import run  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.urls import path  # noqa: E402


class Note(models.Model):
    title = models.CharField(max_length=100)
    times_published = models.IntegerField(default=0, editable=False)

    class Meta:
        app_label = "auth"
        db_table = "note"

    def __str__(self):
        return self.title


@admin.register(Note)
class NoteAdmin(admin.ModelAdmin):
    actions = ["publish"]

    def publish(self, request, notes):
        notes.update(times_published=models.F("times_published") + 1)


urlpatterns = [path("admin/", admin.site.urls)]
site, one_at_a_time = StaticFilesHandler(get_wsgi_application()), threading.Lock()


def application(environ, start_response):
    with one_at_a_time:  # SQLite has one writer
        return site(environ, start_response)


call_command("migrate", verbosity=0)
with connection.schema_editor() as editor:
    editor.create_model(Note)
Note.objects.create(title="Old")
User.objects.create_superuser("ann", password="correct horse")
run("127.0.0.1", int(sys.argv[2]), application, threading=True)
