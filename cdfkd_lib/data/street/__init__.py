"""Seeded synthetic streets, seen by a camera and a LiDAR through one ray caster."""

from .camera import Photo, photograph
from .domains import DEVELOPMENT, DOMAINS, SOURCE, TARGETS
from .export import scene_ids, write_domain
from .layout import make_scene
from .lidar import Scan, scan
from .scene import CLASSES, Camera, Scene, SceneObject

__all__ = [
    "CLASSES",
    "DEVELOPMENT",
    "DOMAINS",
    "SOURCE",
    "TARGETS",
    "Camera",
    "Photo",
    "Scan",
    "Scene",
    "SceneObject",
    "make_scene",
    "photograph",
    "scan",
    "scene_ids",
    "write_domain",
]
