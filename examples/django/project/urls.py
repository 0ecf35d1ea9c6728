from django.urls import path
from importer import views

urlpatterns = [path("", views.upload), path("imports/<int:id>", views.progress, name="progress")]
