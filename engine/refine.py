def refined(pixels, frame, openings, joint_type):
    return openings
