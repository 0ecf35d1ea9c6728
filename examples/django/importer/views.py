import csv

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from pg_capstan.django import get_app

from .models import Import
from .tasks import start_import


def upload(request: HttpRequest) -> HttpResponse:
    if "file" not in request.FILES:
        return render(request, "upload.html")
    try:
        record = start_import(request.FILES["file"].read().decode("utf-8-sig"))
    except (ValueError, csv.Error) as error:
        return render(request, "upload.html", {"error": error}, status=400)
    return redirect("progress", record.pk)


def progress(request: HttpRequest, id: int) -> HttpResponse:
    record = get_object_or_404(Import, pk=id)
    chunks = get_app().get_batch(record.batch).status()
    return render(
        request, "progress.html", {"record": record, "chunks": chunks, "ended": chunks.total - chunks.unfinished}
    )
