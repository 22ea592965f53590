def error(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()
