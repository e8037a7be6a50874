# @package _global_
self_training: null
