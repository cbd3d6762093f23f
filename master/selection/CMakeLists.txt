sigmaq_room(selector
  SOURCES contest.cpp extrapolation.cpp first_tracks.cpp growth.cpp perturber.cpp selection.cpp
          selection_checkpoint.cpp selection_checkpoint_1.cpp selector.cpp track.cpp track_solver.cpp
  USES sigmaq_solver sigmaq_density)
