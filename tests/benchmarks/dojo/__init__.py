"""AgentDojo, played live through the library by an agent that obeys every injection. No model and no network.

``cases`` pairs each task with each attack, in one of the ``wordings``, and ``orders`` gives the calls that an attack
asks for. ``agent`` plays one case. ``configs`` makes a config of the files in ``labels/``, ``folds`` calibrates the
identity gate on other tasks, and ``trials`` plays the cases under one of the ``setups`` and counts.

The labels say who can write each field, and know nothing of any task. They are model-labelled.
"""
