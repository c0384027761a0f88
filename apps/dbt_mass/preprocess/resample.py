"""Resizing and blurring, with OpenCV's (width, height) order kept in this file."""

import cv2
import numpy as np


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Float32 pixels of shape (height, width): averaged when shrinking, interpolated when growing."""
    method = cv2.INTER_AREA if shape[-1] < image.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(np.ascontiguousarray(image, np.float32), (shape[-1], shape[-2]), interpolation=method)


def resize_labels(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    pixels = np.ascontiguousarray(labels, np.uint8)
    return cv2.resize(pixels, (shape[-1], shape[-2]), interpolation=cv2.INTER_NEAREST_EXACT)


def scaled(shape: tuple[int, ...], factor: float) -> tuple[int, int]:
    return max(round(shape[-2] * factor), 1), max(round(shape[-1] * factor), 1)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def disc(radius: int) -> np.ndarray:
    """The pixels within `radius` of the centre. OpenCV's own ellipse changes when turned."""
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (x * x + y * y <= radius * radius).astype(np.uint8)
