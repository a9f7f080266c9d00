"""Installs the library and `ego3d` with pip. The ROS nodes are built by colcon instead."""

from runpy import run_path

from setuptools import find_packages, setup

setup(
    name='ego3d_ros',
    version=run_path('ego3d_ros/version.py')['VERSION'],
    description='A 3D map, a memory and answers to questions, from the cameras of a robot',
    license='Apache-2.0',
    license_files=['LICENSE'],
    python_requires='>=3.10',
    packages=find_packages(include=['ego3d_ros*', 'ego3d_benchmarks*']),
    package_data={'': ['*.yaml', '*.sql', 'rules/*', '*.txt', 'data/*', 'py.typed']},
    entry_points={'console_scripts': ['ego3d = ego3d_ros.cli.main:main']},
    install_requires=[
        'backports.zstd>=1.0; python_version < "3.14"',
        'huggingface-hub>=1.0',
        'jinja2>=3.1',  # Chat templates need it, and Ubuntu 22.04 has 3.0.
        'jsonschema>=4.18',
        'llguidance>=1.7',
        'lz4>=4.0',
        'numpy>=1.24',
        'onnx>=1.16',
        'onnxruntime>=1.17',
        'opencv-python-headless>=4.8,<5',  # cv_bridge breaks on OpenCV 5.
        'pillow>=10.4',
        'pydantic>=2.9',
        'pyspellchecker>=0.8',
        'pyyaml>=5.4',
        'rank-bm25>=0.2.2',
        'rapidfuzz>=3.0',
        'referencing>=0.30',
        'rich>=13.0',
        'rosbags>=0.11.9',
        'scipy>=1.10',
        'tokenizers>=0.22',
        'torch>=2.6',  # transformers disables an older one.
        'transformers>=5.0',
        'typer>=0.16',
        'tzdata',
        'webencodings>=0.5',
    ],
    extras_require={
        'console': ['anyio>=4.1', 'fastapi', 'nicegui>=3.19,<5', 'starlette', 'uvicorn'],
        'mcp': ['mcp>=2.3,<3', 'starlette', 'uvicorn'],
        'postgres': ['psycopg[binary]>=3.2'],
        'ray': ['ray>=2.40'],
        'llama': ['llama-cpp-python>=0.3.38,<0.4'],
        'test': [
            'filelock',
            'hypothesis',
            'import-linter',
            'json5',
            'mypy~=2.5.0',
            'pyarrow',
            'pytest',
            'pytest-timeout',
            'ruff~=0.17.8',
            'scipy-stubs',
            'selenium',
            'sentencepiece',
            'setuptools',
            'types-jsonschema',
            'types-PyYAML',
        ],
    },
)
